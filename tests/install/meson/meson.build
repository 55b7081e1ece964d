project('uses-mpi', 'c')
executable('heat', 'heat.c', dependencies: [dependency('mpi', language: 'c'), meson.get_compiler('c').find_library('m')])
