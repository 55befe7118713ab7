#include "traces/writers/output.h"

#include <zlib.h>

#include <array>
#include <new>
#include <ostream>

namespace npusim::traces {

Output::Output(std::ostream& out, bool gzip) : out_(out) {
  constexpr int kGzipWindowBits = MAX_WBITS + 16;
  constexpr int kDefaultMemoryLevel = 8;
  if (gzip) {
    gzip_ = std::make_unique<z_stream>();
    if (deflateInit2(gzip_.get(), Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, kDefaultMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
}

Output::~Output() {
  if (gzip_) {
    deflateEnd(gzip_.get());
  }
}

void Output::drain(bool last) {
  if (gzip_) {
    gzip_->next_in = reinterpret_cast<Bytef*>(buffer_.data());
    gzip_->avail_in = buffer_.size();
    std::array<char, 1 << 16> packed;
    do {
      gzip_->next_out = reinterpret_cast<Bytef*>(packed.data());
      gzip_->avail_out = packed.size();
      deflate(gzip_.get(), last ? Z_FINISH : Z_NO_FLUSH);
      out_.write(packed.data(), std::ssize(packed) - gzip_->avail_out);
    } while (gzip_->avail_out == 0);
  } else {
    out_.write(buffer_.data(), std::ssize(buffer_));
  }
  buffer_.clear();
  if (last) {
    out_.flush();
  }
}

}  // namespace npusim::traces
