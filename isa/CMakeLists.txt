file(GLOB chip_files CONFIGURE_DEPENDS chips/*.toml)
npusim_embed(chips ${chip_files})
file(GLOB bin_files CONFIGURE_DEPENDS chips/bins/*.toml)
npusim_embed(chip_bins ${bin_files})
