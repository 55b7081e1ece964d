#include "recovery/post.h"

#include "base/memory.h"
#include "core/device.h"

/* A letter goes in notices that each begin with this. */
struct sheet {
    uint32_t subject, length;
};

enum { SHEET_BYTES = NOTICE_MINIMUM - sizeof(struct sheet), LONGEST_LETTER = 256 << 20 };

static letter_reader *const *readers;

/* These belong to the first lane. */
static struct list unfinished = LIST_INITIALIZER(unfinished), inbox = LIST_INITIALIZER(inbox);

void letter_free(struct letter *letter)
{
    device_hold(letter->process, -1);
    free(letter);
}

static bool read_inbox(struct task *task)
{
    while (!list_is_empty(&inbox)) {
        struct letter *letter = (struct letter *)list_pop(&inbox);

        if (!readers[letter->subject] || !readers[letter->subject](letter)) letter_free(letter);
    }
    return true;
}

static struct letter *letter_from(int process, const struct sheet *sheet)
{
    list_for_each(link, &unfinished)
        if (((struct letter *)link)->process == process) return (struct letter *)link;

    struct letter *letter = memory_allocate(sizeof *letter + sheet->length);
    *letter = (struct letter){.process = process, .subject = sheet->subject, .length = sheet->length};
    list_append(&unfinished, &letter->link);
    device_hold(process, 1);
    return letter;
}

static void take_sheet(int process, const void *bytes, size_t length)
{
    static struct task reading = {.run = read_inbox};
    const struct sheet *sheet = bytes;

    if (length < sizeof *sheet || sheet->subject >= SUBJECTS || sheet->length > LONGEST_LETTER) return;

    struct letter *letter = letter_from(process, sheet);
    size_t taken = MIN(length - sizeof *sheet, letter->length - letter->arrived);
    memcpy((char *)letter->words + letter->arrived, sheet + 1, taken);
    letter->arrived += taken;
    if (letter->arrived < letter->length) return;
    list_remove(&letter->link);
    list_append(&inbox, &letter->link);
    device_defer(&reading);
}

void post_open(letter_reader *const subjects_readers[SUBJECTS])
{
    readers = subjects_readers;
    device_serve(SERVICE_RECOVERY, take_sheet);
}

void post_send(int process, enum subject subject, const void *head, size_t head_length, const void *body,
               size_t body_length)
{
    struct sheet sheet = {subject, head_length + body_length};
    char *text = memory_allocate(sheet.length + 1);
    struct buffer data = buffer_of_bytes(text, sheet.length);
    size_t sent = 0;

    if (head_length) memcpy(text, head, head_length);
    if (body_length) memcpy(text + head_length, body, body_length);
    do {
        size_t bytes = MIN(sheet.length - sent, SHEET_BYTES);

        device_notify(device_first_lane(), process, SERVICE_RECOVERY, &sheet, sizeof sheet, &data, (MPI_Count)sent,
                      bytes);
        sent += bytes;
    } while (sent < sheet.length);
    free(text);
}
