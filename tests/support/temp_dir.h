#ifndef TESTS_SUPPORT_TEMP_DIR_H
#define TESTS_SUPPORT_TEMP_DIR_H

/* A new, empty directory. */
char *temp_dir_new(void);

/* Deletes the directory with all that is in it, and frees `path`. */
void temp_dir_free(char *path);

#endif
