/* Definitions as people and programs see them. */
#ifndef BZ_CATALOG_DESCRIBE_H
#define BZ_CATALOG_DESCRIBE_H

#include "base/json.h"
#include "catalog/definition.h"

/* What the option comes to, whether it was given or not; a JSON null for nothing. */
json_t *bz_option_value(const bz_definition *definition, bz_option option);

#endif
