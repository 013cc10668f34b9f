/* What system.v offers a program. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

#define CONSOLE (*(volatile uint32_t *)0x10000000)
#define RECORD (*(volatile int32_t *)0x10000004)
#define EXIT (*(volatile uint32_t *)0x10000008)
#define CORE_ADDRESS ((void *)0x20000000)

static inline uint32_t cycles(void)
{
    uint32_t now;
    __asm__ volatile("rdcycle %0" : "=r"(now) : : "memory");
    return now;
}

/* Each # in the text stands for the next number. */
#define PRINT(text, ...) print(text, (const uint32_t[]){__VA_ARGS__})
void print(const char *text, const uint32_t *numbers);
void stop(int status);

#endif
