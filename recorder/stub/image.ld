/* Lays the stub out as one block that can be copied anywhere. 8192 is STUB_CODE_SIZE. */
SECTIONS
{
  .image 0 : { *(.head) *(.text .text.* .rodata .rodata.*) }
  stub_data = . - . + 8192;
  ASSERT(SIZEOF(.image) <= 6144, "the stub leaves too little room for trampolines")
  .unwanted : { *(.data .data.* .bss .bss.* .got .got.*) }
  ASSERT(SIZEOF(.unwanted) == 0, "the stub can have no variables and no pointers in tables")
  /DISCARD/ : { *(*) }
}
