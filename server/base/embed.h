#pragma once

// Builds a file into the program, as text. The compiler does not list it as a dependency: a rules.mk must.
#define EMBED(name, path)                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] // NOLINT(bugprone-macro-parentheses): it is a name
