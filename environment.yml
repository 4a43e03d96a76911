# Builds Paceline without root: conda env create --file environment.yml, and see docs/install.md.
name: paceline
channels: [conda-forge, nodefaults]
dependencies:
  - gcc >=16
  - gxx >=16
  - cmake >=4.4
  - ninja
  - pkg-config
  - cli11
  - fmt
  - isa-l
  - libarchive
  - libcurl
  - libdeflate
  - libexif
  - libhwy
  - libjpeg-turbo
  - libmd
  - libpng
  - libprotobuf
  - libutf8proc
  - nlohmann_json
  - openmpi
  - spdlog >=1.15
  - tomlplusplus
  - zlib
  - python >=3.11
  - numpy
  - pip
