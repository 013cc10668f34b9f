#include "board.h"

static void print_number(uint32_t number)
{
    if (number >= 10)
        print_number(number / 10);
    CONSOLE = '0' + number % 10;
}

void print(const char *text, const uint32_t *numbers)
{
    for (; *text; text++)
        if (*text == '#')
            print_number(*numbers++);
        else
            CONSOLE = (uint8_t)*text;
}

void stop(int status)
{
    for (;;)
        EXIT = (uint32_t)status;
}
