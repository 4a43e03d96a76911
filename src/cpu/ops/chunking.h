#pragma once

#include <algorithm>
#include <cstdint>

#include "base/team.h"
#include "cpu/layout.h"

namespace paceline::cpu {

/// Cuts the cells of a tile's samples into chunks of whole bands. A band is a run of cells within
/// one sample, whose last band may be shorter; mostly it is a single cell.
struct Chunking {
  int64_t cells_per_sample = 1;
  int64_t most_bands = 1;
  int64_t cells_per_band = 1;

  int64_t most_cells() const { return most_bands * cells_per_band; }
  int64_t bands_per_sample() const { return divide_up(cells_per_sample, cells_per_band); }

  /// The band that starts at `cell`, and the reverse.
  int64_t band_at(int64_t cell) const {
    return cell / cells_per_sample * bands_per_sample() + cell % cells_per_sample / cells_per_band;
  }
  int64_t first_cell(int64_t band) const {
    return band / bands_per_sample() * cells_per_sample +
           band % bands_per_sample() * cells_per_band;
  }

  /// Calls `action` with each chunk of `cells`, which are whole bands. The chunks are of about the
  /// same size.
  template <class Action>
  void for_chunks(Range cells, const Action& action) const {
    if (cells.size() == 0) return;
    if (cells.size() <= most_bands) return action(cells);
    // A multiple of the product's tile heights.
    const int64_t granule = cells_per_band == 1 ? 12 : 1;
    const Range bands{band_at(cells.begin), band_at(cells.end)};
    const int64_t size =
        std::min(most_bands,
                 round_up(divide_up(bands.size(), divide_up(bands.size(), most_bands)), granule));
    for (int64_t band = bands.begin; band < bands.end; band += size) {
      action(Range{first_cell(band), first_cell(std::min(band + size, bands.end))});
    }
  }

  /// The same cut into bands of at least one row of `width` cells.
  Chunking in_rows(int64_t width) const {
    return {cells_per_sample, most_bands, std::max(cells_per_band, width)};
  }
  Range cells_of(Range bands) const { return {first_cell(bands.begin), first_cell(bands.end)}; }
};

}  // namespace paceline::cpu
