# What conda-forge's own pinning would set.
c_compiler: [gcc]
c_compiler_version: ["12"]
cxx_compiler: [gxx]
cxx_compiler_version: ["12"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
