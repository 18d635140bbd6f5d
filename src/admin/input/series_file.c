/* GKeyFile merges repeated keys and groups in silence, and its errors give no line, so it is given
 * one line at a time. */
#include "admin/input/series_file.h"

#include "admin/input/text.h"
#include "base/error.h"

#include <string.h>

typedef struct reader {
    bz_series_file *file;
    GHashTable *groups;
    unsigned line;
    const char *group; /* NULL before the first */
    unsigned group_line;
    const char *template_text;
    bizid_pair *options;
} reader;

static const char *keep(reader *in, bz_slice slice)
{
    return g_string_chunk_insert_len(in->file->strings, slice.text, (gssize)slice.size);
}

/* "former 2 order" is an earlier definition of order, and "former 2" one of a bare template. */
static const char *name_in(const reader *in)
{
    const char *name = in->group;
    if (g_str_has_prefix(name, BZ_FORMER_GROUP)) {
        name = strchr(name + strlen(BZ_FORMER_GROUP), ' ');
        return name ? name + 1 : in->template_text;
    }
    return g_str_has_prefix(name, BZ_BARE_GROUP) ? in->template_text : name;
}

/* The definition is checked here, where its line is known. */
static bizid_status finish_group(reader *in, bizid_error *error)
{
    if (!in->group) {
        return BIZID_OK;
    }
    const char *name = name_in(in);
    bz_change change = {.action = BZ_APPLY,
                        .name = name ? name : in->group,
                        .template_text = in->template_text,
                        .options = in->options};
    g_autoptr(bz_definition) definition = NULL;
    if (bz_definition_new(change.name, change.template_text, change.options,
                          (uint8_t[BZ_SECRET_SIZE]){0}, &definition, error) != BIZID_OK) {
        in->line = in->group_line;
        bz_error_prefix(error, "[%s]", in->group);
        return BIZID_INVALID;
    }
    bool former = g_str_has_prefix(in->group, BZ_FORMER_GROUP);
    g_array_append_val(former ? in->file->former : in->file->current, change);
    return BIZID_OK;
}

static bizid_status begin_group(reader *in, const char *title, bizid_error *error)
{
    BZ_TRY(finish_group(in, error));
    in->group = keep(in, bz_text_unquote(bz_text_trim(bz_text_of(title))));
    if (!g_hash_table_add(in->groups, (void *)in->group)) {
        return bz_fail(error, BIZID_INVALID, "[%s] appears twice; keep one", in->group);
    }
    in->group_line = in->line;
    in->template_text = NULL;
    in->options = g_new0(bizid_pair, BZ_OPTIONS + 1);
    g_ptr_array_add(in->file->option_lists, in->options);
    return BIZID_OK;
}

static bizid_status check_option(const char *key, bizid_error *error)
{
    g_autoptr(GString) known = g_string_new("template");
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        if (strcmp(key, bz_option_name(option)) == 0) {
            return BIZID_OK;
        }
        g_string_append_printf(known, ", %s", bz_option_name(option));
    }
    return bz_fail(error, BIZID_INVALID, "unknown key \"%.80s\"; the keys are %s", key, known->str);
}

static bizid_status set_key(reader *in, const char *spelled, const char *written,
                            bizid_error *error)
{
    g_autofree char *key = g_strdelimit(g_ascii_strdown(spelled, -1), "_", '-');
    bz_slice value = bz_text_unquote(bz_text_of(written));
    bool is_template = strcmp(key, "template") == 0;
    BZ_TRY(is_template ? BIZID_OK : check_option(key, error));
    if (!in->group) {
        return bz_fail(error, BIZID_INVALID, "%s belongs to no series; put [NAME] above it", key);
    }
    if (is_template ? in->template_text : bz_pairs_find(in->options, key)) {
        return bz_fail(error, BIZID_INVALID, "[%s] gives %s twice; keep one", in->group, key);
    }
    if (value.text == written && g_regex_match_simple("\\s[#;][^{]*$", written, 0, 0)) {
        return bz_fail(error, BIZID_INVALID,
                       "the value of %s seems to end with a comment; move that to a line of its "
                       "own, or put the value in quotes if it is all meant",
                       key);
    }
    if (is_template) {
        in->template_text = keep(in, value);
        return BIZID_OK;
    }
    bizid_pair *unused = in->options;
    while (unused->name) {
        unused++;
    }
    *unused = (bizid_pair){keep(in, bz_text_of(key)), keep(in, value)};
    return BIZID_OK;
}

static bizid_status read_line(reader *in, bz_slice line, bizid_error *error)
{
    if (line.size == 0 || line.text[0] == '#' || line.text[0] == ';') {
        return BIZID_OK;
    }
    if (!g_utf8_validate_len(line.text, line.size, NULL)) {
        return bz_fail(error, BIZID_INVALID, "this is not UTF-8; save the file as UTF-8");
    }
    bool is_group = line.text[0] == '[';
    g_autofree char *text =
        g_strdup_printf("%s%.*s", is_group ? "" : "[series]\n", (int)line.size, line.text);
    g_autoptr(GKeyFile) parsed = g_key_file_new();
    if (!g_key_file_load_from_data(parsed, text, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL)) {
        return bz_fail(error, BIZID_INVALID,
                       "\"%s\" is not [NAME], key=value or a comment that begins with #",
                       bz_excerpt_of(line.text, line.size).text);
    }
    g_autofree char *group = g_key_file_get_start_group(parsed);
    if (is_group) {
        return begin_group(in, group, error);
    }
    g_auto(GStrv) keys = g_key_file_get_keys(parsed, group, NULL, NULL);
    g_autofree char *value = g_key_file_get_value(parsed, group, keys[0], NULL);
    return set_key(in, keys[0], value, error);
}

static bizid_status read_lines(reader *in, const char *text, bizid_error *error)
{
    if (bz_text_is_utf16((bz_slice){text, *text ? 2 : 0})) {
        in->line = 1;
        return bz_fail(error, BIZID_INVALID, "the file seems to be UTF-16; save it as UTF-8");
    }
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        in->line++;
        BZ_TRY(read_line(in, bz_text_trim((bz_slice){text, length}), error));
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    return finish_group(in, error);
}

bizid_status bz_series_file_read(const char *text, bz_series_file *file, bizid_error *error)
{
    *file = (bz_series_file){.current = g_array_new(false, false, sizeof(bz_change)),
                             .former = g_array_new(false, false, sizeof(bz_change)),
                             .strings = g_string_chunk_new(1024),
                             .option_lists = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    reader in = {.file = file, .groups = groups};
    bizid_status status = read_lines(&in, text ? text : "", error);
    if (status != BIZID_OK) {
        bz_error_prefix(error, "line %u", in.line);
    }
    return status;
}

void bz_series_file_clear(bz_series_file *file)
{
    g_clear_pointer(&file->current, g_array_unref);
    g_clear_pointer(&file->former, g_array_unref);
    g_clear_pointer(&file->strings, g_string_chunk_free);
    g_clear_pointer(&file->option_lists, g_ptr_array_unref);
}
