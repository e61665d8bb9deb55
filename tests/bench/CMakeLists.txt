add_subdirectory(db)
