/*
 * How long each file of a translation unit took to parse. A trace tells. Without one, the time of
 * all its headers is roughly known, and is shared out among them by their tokens.
 */
#pragma once

#include "analysis/metrics/include_graph.h"

typedef struct header_timer header_timer;

struct header_timer *header_timer_new(const struct recording *recording);
void header_timer_free(struct header_timer *timer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(header_timer, header_timer_free)

/** Learns the speed of the compiler of @unit. Do this for all units before pricing any. */
void header_timer_learn(struct header_timer *timer, const struct unit *unit);

/** Sets the times of the files of @unit, as CPU time. That of the source is left 0. */
void header_timer_price(struct header_timer *timer, struct unit *unit);

/** Whether the source of @unit is named like C, and not like C++. */
bool unit_is_c(const struct unit *unit);
