add_subdirectory(probe)
add_subdirectory(examples)
add_subdirectory(cli)
