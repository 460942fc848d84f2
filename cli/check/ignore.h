/* The file of accepted problems that --ignore names. buildprof-check(1) gives its two forms. */
#pragma once

#include "analysis/check/check.h"

typedef struct ignore_list ignore_list;

struct ignore_list *ignore_list_load(const char *path, GError **error);
void ignore_list_free(struct ignore_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ignore_list, ignore_list_free)

/** Says which recording's folder the relative paths of @list start in. */
void ignore_list_anchor(struct ignore_list *list, const struct recording *recording);

/** Takes a struct ignore_list. */
check_filter ignore_list_accepts;
