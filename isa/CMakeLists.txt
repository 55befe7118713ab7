file(GLOB chip_files CONFIGURE_DEPENDS chips/*.toml)
npusim_embed(chips ${chip_files})
