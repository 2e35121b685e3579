add_subdirectory(examples)
add_subdirectory(cli)
