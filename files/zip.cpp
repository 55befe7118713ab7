#include "files/zip.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "files/input_file.h"
#include "isa/errors.h"

namespace npusim::inline files {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
/// In a 32-bit field: the value is in the Zip64 record.
constexpr uint32_t kInZip64 = UINT32_MAX;
constexpr uint16_t kZip64Tag = 1;
constexpr uint16_t kStored = 0;
constexpr uint64_t kMostMembers = 1 << 20;

[[noreturn]] void refuse_damage() {
  throw InputError("the archive is cut short or damaged: it points past its own end");
}

/// Little-endian fields, one after another.
class Fields {
 public:
  Fields(std::string_view bytes, uint64_t offset) : rest_(bytes) { take(offset); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) {
      refuse_damage();
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  /// After `skipped` bytes.
  template <class T>
  T read(size_t skipped = 0) {
    T value = 0;
    std::memcpy(&value, take(skipped + sizeof value).data() + skipped, sizeof value);
    return value;
  }
  void expect(std::string_view signature) {
    if (take(signature.size()) != signature) {
      throw InputError("the archive is damaged: a record is not where its directory says");
    }
  }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

template <class... Numbers>
std::string fields(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

uint32_t checksum_of(std::string_view bytes, uint32_t so_far = 0) {
  return bytes.empty()
             ? so_far
             : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

ZipMember read_entry(Fields& entry) {
  entry.expect(kDirectoryEntry);
  ZipMember member{.method = entry.read<uint16_t>(6),
                   .checksum = entry.read<uint32_t>(4),
                   .packed_size = entry.read<uint32_t>(),
                   .size = entry.read<uint32_t>()};
  const auto name_size = entry.read<uint16_t>();
  const auto extra_size = entry.read<uint16_t>();
  const auto comment_size = entry.read<uint16_t>();
  member.offset = entry.read<uint32_t>(8);
  member.name = entry.take(name_size);
  for (Fields extra(entry.take(extra_size), 0); !extra.at_end();) {
    const auto tag = extra.read<uint16_t>();
    Fields record(extra.take(extra.read<uint16_t>()), 0);
    for (uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
      *field = tag == kZip64Tag && *field == kInZip64 ? record.read<uint64_t>() : *field;
    }
  }
  entry.take(comment_size);
  return member;
}

Tensor inflated(std::string_view packed, uint64_t size) {
  // Left untouched, so that a false size costs no memory.
  const std::shared_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(bytes.get());
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT32_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.total_out != size) {
    throw InputError(fmt::format(
        "the archive is damaged: the data do not unpack to the {} bytes that it states", size));
  }
  return {DType::u8, {static_cast<int64_t>(size)}, bytes.get(), bytes};
}

}  // namespace

std::vector<ZipMember> list_zip(const Tensor& file) {
  constexpr size_t kLongestEnd = 22 + UINT16_MAX;
  constexpr size_t kLocatorBytes = 20;
  const std::string_view bytes = as_text(file);
  const size_t tail = bytes.size() - std::min(bytes.size(), kLongestEnd);
  const size_t found = bytes.substr(tail).rfind(kEnd);
  if (found == std::string_view::npos) {
    throw InputError(bytes.starts_with("PK") ? "the archive is cut short: its directory is missing"
                                             : "this is no .npz archive");
  }
  const size_t at = tail + found;
  Fields end(bytes, at);
  uint64_t count = end.read<uint16_t>(10);
  uint64_t start = end.read<uint32_t>(4);
  if (at >= kLocatorBytes && bytes.substr(at - kLocatorBytes).starts_with(kZip64Locator)) {
    Fields wide(bytes, Fields(bytes, at - kLocatorBytes).read<uint64_t>(8));
    wide.expect(kZip64End);
    count = wide.read<uint64_t>(28);
    start = wide.read<uint64_t>(8);
  }
  if (count > kMostMembers) {
    throw InputError(fmt::format("an archive has at most {} arrays, not {}", kMostMembers, count));
  }
  std::vector<ZipMember> members;
  for (Fields directory(bytes, start); members.size() < count;) {
    members.push_back(read_entry(directory));
  }
  return members;
}

Tensor extract(const Tensor& file, const ZipMember& member) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  Fields local(as_text(file), member.offset);
  local.expect(kLocalHeader);
  const auto name_size = local.read<uint16_t>(22);
  local.take(name_size + local.read<uint16_t>());
  const std::string_view packed = local.take(member.packed_size);
  if (member.method != kStored && member.method != Z_DEFLATED) {
    throw InputError("it is compressed in a way that numpy.savez_compressed does not use");
  }
  if (member.method == kStored ? member.size != packed.size()
                               : member.size / kBestDeflateRatio > packed.size()) {
    throw InputError(
        fmt::format("the archive is damaged: {} bytes cannot hold the {} that it states",
                    packed.size(), member.size));
  }
  Tensor bytes = member.method == kStored ? file.view(DType::u8, {std::ssize(packed)},
                                                      packed.data() - as_text(file).data())
                                          : inflated(packed, member.size);
  if (checksum_of(as_text(bytes)) != member.checksum) {
    throw InputError("the archive is damaged: the data do not match their checksum");
  }
  return bytes;
}

// Every size and offset goes into a Zip64 record, so that small and large files are written alike.
constexpr uint16_t kZip64Version = 45;

void ZipWriter::add(const std::string& name, std::initializer_list<std::string_view> parts) {
  constexpr uint16_t kNameIsUtf8 = 1 << 11;
  /// Midnight on 1 January 1980, so that equal tensors give equal files.
  constexpr uint32_t kTime = 0x21 << 16;
  uint64_t size = 0;
  uint32_t checksum = 0;
  for (const std::string_view part : parts) {
    size += part.size();
    checksum = checksum_of(part, checksum);
  }
  const std::string common = fields(kZip64Version, kNameIsUtf8, kStored, kTime, checksum, kInZip64,
                                    kInZip64, static_cast<uint16_t>(name.size()));
  const std::string header = std::string(kLocalHeader) + common + fields(uint16_t{20}) + name +
                             fields(kZip64Tag, uint16_t{16}, size, size);
  directory_ += std::string(kDirectoryEntry) + fields(kZip64Version) + common +
                fields(uint16_t{28}, uint16_t{0}, uint64_t{0}, kInZip64) + name +
                fields(kZip64Tag, uint16_t{24}, size, size, written_);
  out_ << header;
  for (const std::string_view part : parts) {
    out_ << part;
  }
  written_ += header.size() + size;
  ++members_;
}

void ZipWriter::finish() {
  const uint64_t size = directory_.size();
  out_ << directory_ << kZip64End
       << fields(uint64_t{44}, kZip64Version, kZip64Version, uint64_t{0}, members_, members_, size,
                 written_)
       << kZip64Locator << fields(uint32_t{0}, written_ + size, uint32_t{1}) << kEnd
       << fields(uint32_t{0}, kInZip64, kInZip64, kInZip64, uint16_t{0});
}

}  // namespace npusim::inline files
