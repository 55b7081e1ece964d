#include "base/words.h"

#include "base/memory.h"

#include <stdarg.h>
#include <string.h>

static void adopt(struct words *words, char *word)
{
    words->items = memory_resize(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_format(struct words *words, const char *format, ...)
{
    va_list arguments, again;

    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *word = memory_allocate(size);
    vsnprintf(word, size, format, again);
    va_end(again);
    va_end(arguments);
    adopt(words, word);
}

void words_add(struct words *words, const char *word)
{
    adopt(words, memory_duplicate(word, strlen(word) + 1));
}

void words_add_all(struct words *words, char *const *more)
{
    for (; more && *more; more++) words_add(words, *more);
}

void words_split(struct words *words, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        int length = (int)strcspn(text, separators);
        words_format(words, "%.*s", length, text);
        text += length;
    }
}

void words_assign(struct words *environment, const char *assignment)
{
    size_t name_length = strcspn(assignment, "=") + 1;

    for (int i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], assignment, name_length) != 0) continue;
        free(environment->items[i]);
        environment->items[i] = memory_format("%s", assignment);
        return;
    }
    words_add(environment, assignment);
}

const char *words_value(const struct words *environment, const char *name)
{
    size_t length = strlen(name);

    for (char **variable = environment->items; variable && *variable; variable++)
        if (!strncmp(*variable, name, length) && (*variable)[length] == '=') return *variable + length + 1;
    return NULL;
}

bool words_contain(const struct words *words, const char *word)
{
    for (int i = 0; i < words->count; i++)
        if (!strcmp(words->items[i], word)) return true;
    return false;
}

char *words_join(const struct words *words, const char *separator)
{
    size_t size = 1;

    for (int i = 0; i < words->count; i++) size += strlen(words->items[i]) + strlen(separator);

    char *text = NEW_ARRAY(char, size), *end = text;
    for (int i = 0; i < words->count; i++) end = stpcpy(stpcpy(end, i ? separator : ""), words->items[i]);
    return text;
}

static void print_quoted(const char *word, FILE *file)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";

    if (*word && !word[strspn(word, plain)]) {
        fputs(word, file);
        return;
    }
    /* CMake's FindMPI understands -I"a b", but no quote before the option. */
    if (word[0] == '-' && word[1] && strchr("IL", word[1])) word += fprintf(file, "%.2s", word);
    fputc('"', file);
    for (; *word; word++) fprintf(file, strchr("\"\\$`", *word) ? "\\%c" : "%c", *word);
    fputc('"', file);
}

void words_print(const struct words *words, FILE *file)
{
    for (int i = 0; i < words->count; i++) {
        if (i) fputc(' ', file);
        print_quoted(words->items[i], file);
    }
    fputc('\n', file);
}

void words_free(struct words *words)
{
    for (int i = 0; i < words->count; i++) free(words->items[i]);
    free(words->items);
    *words = (struct words){0};
}
