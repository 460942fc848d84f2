/*
 * Runs a build tool so that it can be asked a question and change nothing. To read a makefile is to
 * run its $(shell ...) commands, and make remakes makefiles even with --just-print, so no option of
 * the tool can promise that. Here the program and all below it are traced:
 *
 *   - A call that would change a file seems to succeed and does nothing. What is written to a file
 *     goes to /dev/null. Only the fresh folder that TMPDIR names really takes files.
 *   - A recipe that the program starts ends at once, with success.
 *   - No connection can be made, since a server might do the work instead.
 *
 * This guards against the accidents of an honest build file. It is no defence against a hostile
 * one, whose build has in any case just run.
 */
#pragma once

#include "recorder/sandbox/request.h"

#include <glib.h>
#include <stdbool.h>

void sandbox_result_clear(struct sandbox_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sandbox_result, sandbox_result_clear)

/**
 * Runs the program to its end, and kills what it leaves running. Fails if it cannot be started
 * under those rules. Several threads may call this at once, if they have no other children.
 */
bool sandbox_run(const struct sandbox_request *request, struct sandbox_result *result,
                 GError **error);
