#include "recorder/redact/secret_scan.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A prefix, at the start of a word, and then letters, digits and @punctuation. */
static const struct shape {
    const char *prefix;
    size_t shortest_rest;
    const char *punctuation;
    bool prefix_stays; /* it announces the secret, and is no part of it */
} shapes[] = {
    {"ghp_", 20, ""}, /* GitHub */
    {"gho_", 20, ""},
    {"ghr_", 20, ""},
    {"ghs_", 20, ""},
    {"ghu_", 20, ""},
    {"github_pat_", 20, "_"},
    {"glpat-", 20, "_-."}, /* GitLab */
    {"glcbt-", 20, "_-."},
    {"gldt-", 20, "_-."},
    {"glptt-", 20, "_-."},
    {"glrt-", 20, "_-."},
    {"AKIA", 16, ""}, /* AWS */
    {"ASIA", 16, ""},
    {"AIza", 30, "_-"}, /* Google */
    {"ya29.", 20, "_-."},
    {"xoxa-", 10, "-"}, /* Slack */
    {"xoxb-", 10, "-"},
    {"xoxp-", 10, "-"},
    {"xoxr-", 10, "-"},
    {"xoxs-", 10, "-"},
    {"xapp-1-", 10, "-"},
    {"hooks.slack.com/services/", 20, "/", .prefix_stays = true},
    {"sk_live_", 16, ""}, /* Stripe */
    {"sk_test_", 16, ""},
    {"rk_live_", 16, ""},
    {"sk-ant-", 20, "_-"},  /* Anthropic */
    {"sk-proj-", 20, "_-"}, /* OpenAI */
    {"sk-", 32, ""},
    {"npm_", 30, ""},
    {"pypi-Ag", 30, "_-"},
    {"dckr_pat_", 20, "_-"}, /* Docker Hub */
    {"hf_", 30, ""},         /* Hugging Face */
    {"hvs.", 24, "_-"},      /* Vault */
    {"SG.", 60, "_-."},      /* SendGrid */
    {"hvb.", 24, "_-"},
    {"AKCp", 60, ""}, /* Artifactory */
    {"cmVmdGtu", 50, ""},
    {"rubygems_", 48, ""},
    {"oy2", 43, ""},  /* NuGet */
    {"sqa_", 40, ""}, /* SonarQube */
    {"sqp_", 40, ""},
    {"squ_", 40, ""},
    {"sntrys_", 40, "_+/="}, /* Sentry */
    {"ATATT", 60, "_-="},    /* Atlassian */
    {"CCIPAT_", 40, "_"},    /* CircleCI */
    {"bkua_", 40, ""},       /* Buildkite */
    {"dop_v1_", 60, ""},     /* DigitalOcean */
    {"glsa_", 32, "_"},      /* Grafana */
    {"GOCSPX-", 24, "_-"},   /* Google */
    {"whsec_", 24, ""},      /* Stripe */
    {"discord.com/api/webhooks/", 40, "/_-", .prefix_stays = true},
    {"api.telegram.org/bot", 40, ":_-", .prefix_stays = true},
    {"add-mask::", 1, "_-.~+/=!@#%^*:", .prefix_stays = true}, /* GitHub Actions */
    {"AGE-SECRET-KEY-1", 50, ""},
    {"eyJ", 30, "_-."}, /* JSON Web Tokens */
    {"Bearer ", 16, "_-.~+/=", .prefix_stays = true},
};
G_STATIC_ASSERT(G_N_ELEMENTS(shapes) <= 64);

/* For the first and second byte of a word: the set of the shapes that have that byte there. */
static uint64_t shapes_with[2][256];

__attribute__((constructor)) static void index_shapes(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        shapes_with[0][(uint8_t)shapes[i].prefix[0]] |= UINT64_C(1) << i;
        shapes_with[1][(uint8_t)shapes[i].prefix[1]] |= UINT64_C(1) << i;
    }
}

static const char *match_token(const char *word, const char **end)
{
    uint64_t candidates = shapes_with[0][(uint8_t)word[0]] & shapes_with[1][(uint8_t)word[1]];
    for (; candidates; candidates &= candidates - 1) {
        const struct shape *shape = &shapes[__builtin_ctzll(candidates)];
        size_t length = strlen(shape->prefix);
        if (strncmp(word, shape->prefix, length) != 0)
            continue;
        const char *rest = word + length, *at = rest;
        while (g_ascii_isalnum(*at) || (*at && strchr(shape->punctuation, *at)))
            at++;
        if ((size_t)(at - rest) >= shape->shortest_rest) {
            *end = at;
            return shape->prefix_stays ? rest : word;
        }
    }
    return NULL;
}

/* Returns the end of the line "-----@verb ... PRIVATE KEY-----" at @at, or NULL. */
static const char *match_armour(const char *at, const char *verb)
{
    if (strncmp(at, verb, strlen(verb)) != 0)
        return NULL;
    const char *label = at + strlen(verb);
    size_t length = strcspn(label, "-");
    if (!g_strstr_len(label, (gssize)length, "PRIVATE KEY"))
        return NULL;
    return label + length + strspn(label + length, "-");
}

/* A key without its last line runs to the end of the text. */
static const char *match_private_key(const char *start, const char **end)
{
    const char *at = match_armour(start, "-----BEGIN ");
    if (!at)
        return NULL;
    for (*end = NULL; !*end; at++)
        *end = *at ? match_armour(at, "-----END ") : at;
    return start;
}

const char *secret_shape_find(const char *text, const char **end)
{
    for (const char *at = text; *at;) {
        const char *found = NULL;
        if (g_ascii_isalnum(*at)) {
            found = match_token(at, end);
            while (g_ascii_isalnum(*at))
                at++;
        } else {
            if (at[0] == '-' && at[1] == '-')
                found = match_private_key(at, end);
            at++;
        }
        if (found)
            return found;
    }
    return NULL;
}
