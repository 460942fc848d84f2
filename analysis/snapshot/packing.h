/*
 * Turns a snapshot into bytes that any later release can read, and back. They depend on no other
 * recording: paths are mapped only when they are unpacked. docs/reference/history-store.md has the
 * format.
 */
#pragma once

#include "analysis/snapshot/snapshot.h"

/** Returns the packed snapshot of @build. */
GBytes *snapshot_pack(struct build *build);

/**
 * As snapshot_set_add(), from what snapshot_pack() returned. Fails if @packed is damaged. The set
 * then has no more snapshots than before.
 */
const struct snapshot *snapshot_set_unpack(struct snapshot_set *set, GBytes *packed,
                                           const char *file, GError **error);
