! For programs that look for ULFM here. Weft's mpif.h has all of it.
