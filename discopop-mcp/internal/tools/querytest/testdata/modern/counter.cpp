#include "shapes.h"

Counter::Counter() : value(0) {}

void Counter::add(int by)
{
    value += by;
}

int Counter::total() const { return value; }

int log_lines;

void maybe_log(bool loud)
{
    if (loud)
        log_lines++;
}
