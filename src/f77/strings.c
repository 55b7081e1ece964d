/* Strings that are returned into room of a stated length, which in Fortran does not count a terminator. */
#include "f77/special.h"

/* C's view of Fortran's room. A length of 0 only asks how much is needed, and a negative one is C's to refuse. */
struct room {
    char *text;
    int size;
    bool wanted;
};

static struct room room_begin(int stated, size_t length)
{
    int size = stated > 0 ? (int)MIN((size_t)stated, MIN(length, LONGEST_STRING)) + 1 : stated;

    return (struct room){PMPI_Fortran.allocate(MAX(size, 1), 1), size, stated > 0};
}

static void room_end(struct room *room, bool found, int *needed, char *characters, size_t length)
{
    if (found) *needed = room->size - 1;
    if (found && room->wanted) string_store(room->text, characters, length);
    free(room->text);
}

int fortran_info_get(C_FUNCTION(Info_get), const int *info, const char *key, const int *valuelen, char *value,
                     int *flag, size_t key_length, size_t value_length)
{
    char *c_key = string_of(key, key_length);
    char text[LONGEST_STRING];
    int err = call(handle_of(*info), c_key, MIN(*valuelen, LONGEST_STRING - 1), text, flag);

    if (!err && *flag) string_store(text, value, value_length);
    free(c_key);
    return err;
}

int fortran_info_get_string(C_FUNCTION(Info_get_string), const int *info, const char *key, int *buflen, char *value,
                            int *flag, size_t key_length, size_t value_length)
{
    char *c_key = string_of(key, key_length);
    struct room room = room_begin(*buflen, value_length);
    int err = call(handle_of(*info), c_key, &room.size, room.text, flag);

    room_end(&room, !err && *flag, buflen, value, value_length);
    free(c_key);
    return err;
}

int fortran_session_get_nth_pset(C_FUNCTION(Session_get_nth_pset), const int *session, const int *info, const int *n,
                                 int *pset_len, char *pset_name, size_t length)
{
    struct room room = room_begin(*pset_len, length);
    int err = call(handle_of(*session), handle_of(*info), *n, &room.size, room.text);

    room_end(&room, !err, pset_len, pset_name, length);
    return err;
}
