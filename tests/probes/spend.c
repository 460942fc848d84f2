/*
 * usage: spend OUTPUT MILLISECONDS [WORD]...
 *
 * A job whose CPU time is exact however busy the machine is. $SPEND_FACTOR multiplies it, as a
 * slower machine would. A WORD that names a file is read, and adds the milliseconds written in it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double read_milliseconds(const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    double milliseconds = fgets(line, sizeof line, file) ? strtod(line, NULL) : 0;
    fclose(file);
    return milliseconds;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double milliseconds = strtod(argv[2], NULL);
    for (int i = 3; i < argc; i++)
        milliseconds += read_milliseconds(argv[i]);
    const char *factor = getenv("SPEND_FACTOR");
    milliseconds *= factor ? strtod(factor, NULL) : 1;
    while (1000.0 * (double)clock() / CLOCKS_PER_SEC < milliseconds)
        continue;
    FILE *output = fopen(argv[1], "w");
    return !output || fclose(output) != 0;
}
