/* Decides which files get a hash. docs/reference/privacy.md tells the rules. */
#pragma once

#include "recorder/states/sighting.h"

#include <sys/types.h>

#define MAX_HASHED_BYTES (UINT64_C(64) << 20)

struct redactor;

struct hash_policy {
    const char *project;   /* the canonical folder that the build started in */
    const char *home;      /* that of the build's user, or NULL */
    int64_t start_unix_ns; /* just before the build */
    mode_t umask;
};

/** Whether a file at @path is likely to hold a secret. */
bool hash_policy_is_secret(const char *path);

/** Whether @path is named like source code, or like what a compiler makes. */
bool hash_policy_is_code(const char *path);

/** Returns why the file at @path gets no hash, or HASH_NOT_RECORDED if it should get one. */
enum hash_status hash_policy_judge(const struct hash_policy *policy, const char *path,
                                   const struct file_status *status, bool is_output);

/** Whether @text, the content of a file, holds a secret. */
bool hash_policy_holds_secret(struct redactor *redactor, const char *text, bool is_code);
