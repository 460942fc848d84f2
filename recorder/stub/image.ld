/* Lays the stub out as one block that can be copied anywhere. The C preprocessor reads it first. */
#include "recorder/stub/layout.h"

SECTIONS
{
  .image 0 : { *(.head) *(.text .text.* .rodata .rodata.*) }
  stub_data = . - . + STUB_CODE_SIZE;
  ASSERT(SIZEOF(.image) <= STUB_USED_SIZE - 2048, "the stub leaves too little room for trampolines")
  .unwanted : { *(.data .data.* .bss .bss.* .got .got.*) }
  ASSERT(SIZEOF(.unwanted) == 0, "the stub can have no variables and no pointers in tables")
  /DISCARD/ : { *(*) }
}
