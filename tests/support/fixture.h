/* Finds the tests' inputs. */
#pragma once

/** Returns the path of @name in the project's own fixtures, for the caller to free. */
char *fixture_path(const char *name);
