#include "render/page.h"

#include "render/terminal.h"

#include <glib.h>

struct page page_on(FILE *out, int max_width)
{
    return (struct page){out, MIN(terminal_columns(out), max_width), terminal_wants_colour(out)};
}

void page_put(const struct page *page, const char *style, const char *text)
{
    bool styled = page->colour && *style;
    fprintf(page->out, "%s%s%s", styled ? style : "", text, styled ? STYLE_END : "");
}
