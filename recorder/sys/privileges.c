#include "recorder/sys/privileges.h"

#include "base/error.h"

#include <grp.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool account_has_capability(cap_value_t capability)
{
    cap_t held = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
    cap_free(held);
    return value == CAP_SET;
}

static bool drop_capabilities(void)
{
    cap_t none = cap_init();
    bool dropped = cap_set_proc(none) == 0;
    cap_free(none);
    return dropped;
}

struct account *account_find(const char *user, GError **error)
{
    guint64 number;
    const struct passwd *entry = getpwnam(user);
    if (!entry && g_ascii_string_to_unsigned(user, 10, 0, G_MAXUINT32 - 1, &number, NULL))
        entry = getpwuid((uid_t)number);
    if (!entry) {
        error_set(error, "there is no user '%s'; give a name or number that 'getent passwd' lists",
                  user);
        return NULL;
    }
    if (entry->pw_uid != geteuid() &&
        !(account_has_capability(CAP_SETUID) && account_has_capability(CAP_SETGID))) {
        error_set(error, "only root can run a command as '%s'; try sudo", user);
        return NULL;
    }

    struct account *account = g_new0(struct account, 1);
    account->uid = entry->pw_uid;
    account->gid = entry->pw_gid;
    account->environment = g_environ_setenv(g_get_environ(), "HOME", entry->pw_dir, TRUE);
    account->environment = g_environ_setenv(account->environment, "USER", entry->pw_name, TRUE);
    account->environment = g_environ_setenv(account->environment, "LOGNAME", entry->pw_name, TRUE);
    g_autofree char *name = g_strdup(entry->pw_name);
    while (getgrouplist(name, account->gid, account->groups, &account->group_count) < 0)
        account->groups = g_renew(gid_t, account->groups, account->group_count);
    return account;
}

void account_free(struct account *account)
{
    if (!account)
        return;
    g_strfreev(account->environment);
    g_free(account->groups);
    g_free(account);
}

static bool set_ids(uid_t uid, gid_t gid)
{
    return setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
           (uid == 0 || drop_capabilities());
}

bool account_become(const struct account *account)
{
    if (account->uid == geteuid())
        return true;
    return setgroups((size_t)account->group_count, account->groups) == 0 &&
           set_ids(account->uid, account->gid);
}

/* The real and saved ids stay ours, so that there is a way back and the user cannot signal us. */
static bool set_effective_rights(const struct account *account, cap_t capabilities)
{
    int death_signal = 0; /* which the kernel forgets when the ids change */
    prctl(PR_GET_PDEATHSIG, &death_signal);
    return setgroups((size_t)account->group_count, account->groups) == 0 &&
           setegid(account->gid) == 0 && seteuid(account->uid) == 0 &&
           cap_set_proc(capabilities) == 0 && prctl(PR_SET_PDEATHSIG, death_signal) == 0;
}

bool account_act_as(const struct account *account, void (*work)(void *data), void *data,
                    GError **error)
{
    if (!account || account->uid == geteuid()) {
        work(data);
        return true;
    }
    int dumpable = prctl(PR_GET_DUMPABLE), group_count = getgroups(0, NULL);
    g_autofree gid_t *groups = g_new(gid_t, group_count);
    struct account self = {geteuid(), getegid(), groups, getgroups(group_count, groups)};
    cap_t held = cap_get_proc(), lowered = cap_dup(held);
    cap_clear_flag(lowered, CAP_EFFECTIVE);

    bool acting = set_effective_rights(account, lowered) ||
                  error_set_errno(error, "cannot take on the user's rights");
    if (acting)
        work(data);
    bool restored = cap_set_proc(held) == 0 && set_effective_rights(&self, held);
    g_assert(restored || !acting);
    prctl(PR_SET_DUMPABLE, dumpable);
    cap_free(lowered);
    cap_free(held);
    return acting;
}

/* The C library's setgroups() would change every thread. */
bool account_limit_thread(const struct account *account)
{
    if (!account || account->uid == geteuid())
        return true;
    if (syscall(SYS_setgroups, account->group_count, account->groups) < 0)
        return false;
    setfsgid(account->gid);
    setfsuid(account->uid);
    return (gid_t)setfsgid(account->gid) == account->gid &&
           (uid_t)setfsuid(account->uid) == account->uid && drop_capabilities();
}

bool account_drop_borrowed_privilege(GError **error)
{
    if (!getauxval(AT_SECURE))
        return true;
    /* The kernel made this process untraceable, which the command would inherit. */
    return (set_ids(getuid(), getgid()) && prctl(PR_SET_DUMPABLE, 1) == 0) ||
           error_set_errno(error, "cannot give up the privileges of this file");
}
