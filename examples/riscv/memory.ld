/* All sections go into one image, so the variables need no clearing. The stack has the top 16 KiB. */
ENTRY(start)
MEMORY { memory (rwx) : ORIGIN = 0, LENGTH = 496K }
SECTIONS {
    .image : {
        KEEP(*(.text.start))
        *(.text*)
        . = ALIGN(4);
        __global_pointer$ = . + 0x800;
        *(.srodata* .sdata* .sbss* .rodata* .data* .bss* COMMON)
        . = ALIGN(4);
    } > memory
}
