#include <stdint.h>
#include <string.h>

char line[32];
uint8_t is_on, is_armed, replies;

/* A command's name ends at a space, where this cuts the line. */
void command(const char *text)
{
    char *argument;
    strcpy(line, text);
    if (!strcmp(line, "STATUS")) {
        replies++;
        return;
    }
    argument = strchr(line, ' ');
    if (!argument)
        return;
    *argument++ = 0;
    if (!strcmp(line, "OUTPUT") && *argument == '1')
#ifdef BUG
        is_on = 1;
#else
        is_on = is_armed;
#endif
}

void main(void) {}
