/* How a piece of text stands out. Each format has its own way to show it. */
#pragma once

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_MUTED,
    STYLE_ACCENT,
    STYLE_GOOD,
    STYLE_WARN,
    STYLE_BAD,
};
