/* Prints a line for each setting: its variable, and what its value must be. */
#include "shim/load/settings.h"

#include <stdio.h>

int main(void) {
    for (int i = 0; i < SETTING_COUNT; i++)
        printf("%s %s\n", setting_table[i].variable, setting_table[i].wanted);
}
