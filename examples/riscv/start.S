# Reset and interrupt entries. PicoRV32 sets the stack pointer, and has interrupt instructions of its own.
#define maskirq(source) .insn r 0x0b, 0, 3, zero, source, zero
#define retirq .insn r 0x0b, 0, 2, zero, zero, zero
#define CALLER_SAVED ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7

    .macro each operation
    .set place, 0
    .irp register, CALLER_SAVED
    \operation \register, place(sp)
    .set place, place + 4
    .endr
    .endm

    .section .text.start
    .option norelax
    .global start
start:
    j reset

    .org 0x10
    addi sp, sp, -64
    each sw
    call on_interrupt
    each lw
    addi sp, sp, 64
    retirq

reset:
    la gp, __global_pointer$
    li t0, ~(1 << 3)
    maskirq(t0)
    call main
    tail stop
