AC_INIT([uses-mpi], [1])
AC_PROG_CC([mpicc])
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no mpi.h])])
AC_CHECK_FUNC([MPI_Session_init], [], [AC_MSG_ERROR([no MPI 4])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
