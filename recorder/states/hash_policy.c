#include "recorder/states/hash_policy.h"

#include "base/words.h"
#include "model/system_paths.h"
#include "recorder/redact/redact.h"
#include "recorder/redact/secret_name.h"

#include <glib.h>
#include <string.h>

enum {
    MAX_SETTINGS_BYTES = 4096
};

/* These are matched in lower case. */
static const char *const secret_folders[] = {
    "/.ssh/",       "/.gnupg/",          "/.aws/",    "/.azure/",   "/.kube/",
    "/.docker/",    "/gcloud/",          "/secrets/", "/.secrets/", "/keyrings/",
    "/.config/gh/", "/.password-store/", NULL,
};
static const char *const secret_starts[] = {
    ".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig", NULL,
};
static const char *const secret_ends[] = {
    ".env",
    ".pem",
    ".key",
    ".p8",
    ".p12",
    ".pfx",
    ".jks",
    ".keystore",
    ".ppk",
    ".gpg",
    ".asc",
    ".kdbx",
    ".keytab",
    ".snk",
    ".tfvars",
    ".tfstate",
    "netrc",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".dockercfg",
    "/.git/config",
    ".gitconfig",
    "/pip.conf",
    "/settings.xml",
    "/gradle.properties",
    "/local.properties",
    "/nuget.config",
    NULL,
};
/* A lexer's token.c is named like a secret, and so is all that is made from it. */
static const char *const code_ends[] = {
    ".c",   ".h",  ".cc", ".hh", ".cpp",  ".hpp",   ".cxx",   ".hxx",  ".inc", ".def",
    ".m",   ".mm", ".s",  ".y",  ".l",    ".rs",    ".go",    ".java", ".o",   ".lo",
    ".obj", ".d",  ".a",  ".so", ".rlib", ".rmeta", ".class", NULL,
};

bool hash_policy_is_code(const char *path)
{
    const char *dot = strrchr(path, '.');
    for (const char *const *end = code_ends; dot && *end; end++) {
        if (g_ascii_strcasecmp(dot, *end) == 0)
            return true;
    }
    return false;
}

bool hash_policy_is_secret(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (contains_any(lower, secret_folders) ||
        starts_with_any(lower + (name - path), secret_starts))
        return true;
    if (hash_policy_is_code(name))
        return false;
    name += *name == '.';
    return ends_with_any(lower, secret_ends) ||
           secret_name_rate(name, strcspn(name, ".")) != SECRECY_NONE ||
           secret_name_rate(name, strlen(name)) != SECRECY_NONE;
}

/* Returns what follows @folder and its slash in @path, or NULL. The root holds no project. */
static const char *below(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/'
               ? path + length + 1
               : NULL;
}

static bool is_system(const struct hash_policy *policy, const char *path, bool is_output)
{
    const char *in_home = below(path, policy->home);
    bool is_setting = in_home && *in_home == '.';
    if (below(path, policy->project) && !(is_setting && strcmp(policy->project, policy->home) == 0))
        return false;
    if (below(path, "/etc") || below(path, "/run"))
        return true;
    bool is_installed = path_is_system(path) || (below(path, "/usr") && !strstr(path, "/src/"));
    return !is_output && (is_setting || is_installed);
}

/* Someone has closed it to others on purpose. A new file may just be from mkstemp(). */
static bool is_private(const struct hash_policy *policy, const char *path,
                       const struct file_status *status)
{
    mode_t shared = S_IRGRP | S_IROTH;
    return shared & ~policy->umask && !(status->mode & shared) &&
           status->ctime_ns < policy->start_unix_ns && !hash_policy_is_code(path);
}

enum hash_status hash_policy_judge(const struct hash_policy *policy, const char *path,
                                   const struct file_status *status, bool is_output)
{
    if (hash_policy_is_secret(path) || is_private(policy, path, status))
        return HASH_SECRET;
    if (is_system(policy, path, is_output))
        return HASH_SYSTEM;
    return status->size > MAX_HASHED_BYTES ? HASH_TOO_LARGE : HASH_NOT_RECORDED;
}

/* Code and long scripts are full of what the built-in rules would take for a secret. */
bool hash_policy_holds_secret(struct redactor *redactor, const char *text, bool is_code)
{
    bool may_be_settings = !is_code && strnlen(text, MAX_SETTINGS_BYTES + 1) <= MAX_SETTINGS_BYTES;
    return redactor_finds(
        redactor, text, SEARCH_VALUES | SEARCH_EXPRESSIONS | (may_be_settings ? SEARCH_FORMS : 0));
}
