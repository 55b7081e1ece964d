c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
c_compiler_version: ["13"]
fortran_compiler_version: ["13"]
