/* Every change of privilege that buildprof makes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/capability.h>
#include <sys/types.h>

typedef struct account {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
    char **environment; /* ours, with the user's HOME, USER and LOGNAME */
} account;

/** Finds @user, a name or a number. Fails unless this process may become that user. */
struct account *account_find(const char *user, GError **error);
void account_free(struct account *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(account, account_free)

/** Becomes @account for good, without capabilities. Sets errno on failure. */
bool account_become(const struct account *account);

/**
 * Calls @work with the rights that account_become() would leave, then takes ours back. Fails, and
 * does not call it, if they cannot be put aside. With no @account, it only calls it. For a
 * process with one thread. access() goes by the real ids, so @work must ask with AT_EACCESS.
 */
bool account_act_as(const struct account *account, void (*work)(void *data), void *data,
                    GError **error);

/** Leaves the calling thread, and no other, only the rights to files that @account has, if any. */
bool account_limit_thread(const struct account *account);

/** Gives up whatever came from a setuid or setgid bit or from file capabilities. */
bool account_drop_borrowed_privilege(GError **error);

bool account_has_capability(cap_value_t capability);
