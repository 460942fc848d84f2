/* What a comparison knows about the arguments of compilers and linkers. */
#pragma once

#include <stdbool.h>

enum flag_effect {
    FLAG_IGNORED, /* names an output or differs from run to run */
    FLAG_MILD,    /* costs nothing in itself; any effect shows in the files read and written */
    FLAG_POTENT,  /* may change the work in any way */
};

/** Whether the word after @flag is its value, as with "-include" and "-C". */
bool flag_takes_value(const char *flag);

/** @flag has any separate value appended after a space. */
enum flag_effect flag_effect(const char *flag);
