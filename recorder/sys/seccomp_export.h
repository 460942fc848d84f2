/* Turns libseccomp's rules into a program that can be loaded after a fork. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stddef.h>

/**
 * Sets @filter to the @count steps of @prefix and then the rules of @context. The caller frees its
 * program. Returns 0 or a negative errno, as libseccomp does.
 */
int seccomp_export(scmp_filter_ctx context, const struct sock_filter *prefix, unsigned short count,
                   struct sock_fprog *filter);
