/* Takes over the terminal, and gives it back however the program ends or stops. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** Whether standard output is a terminal that can be drawn on. */
bool screen_is_possible(void);

void screen_enter(void);
void screen_leave(void);

void screen_size(int *columns, int *lines);

/** Replaces what is shown by @text, whose lines end with a newline and must fit. */
void screen_show(const char *text);

enum screen_wake {
    SCREEN_TIME,
    SCREEN_REDRAW, /* the window has another size, or the program was continued */
    SCREEN_QUIT,
};

/** Waits for at most @timeout_ms. */
enum screen_wake screen_wait(int timeout_ms);
