#pragma once

/** From now on, an allocation that fails ends the program with a message and STATUS_BAD. */
void out_of_memory_catch(void);
