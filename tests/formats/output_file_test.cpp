#include "files/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "files/descriptor.h"
#include "files/input_file.h"
#include "tests/formats/refusal.h"
#include "tests/formats/scratch_folder.h"

using namespace npusim;
namespace fs = std::filesystem;

namespace {

void put(const std::string& path, const std::string& text) {
  OutputFile file(path);
  file.stream() << text;
  file.commit();
}

}  // namespace

TEST_CASE_FIXTURE(ScratchFolder, "an earlier file stays whole until the commit") {
  const std::string target = write("out", "old");
  const std::string large(1'000'000, 'n');
  {
    OutputFile abandoned(target);
    abandoned.stream() << large;
    abandoned.finish();
    CHECK(read_text(target) == "old");
  }
  CHECK(read_text(target) == "old");
  CHECK(file_count() == 1);

  OutputFile file(target);
  for (const char c : large) {
    file.stream() << c;
  }
  file.stream() << large << "end";
  file.commit();
  CHECK(read_text(target) == large + large + "end");
  CHECK(file_count() == 1);
}

TEST_CASE_FIXTURE(ScratchFolder, "a killed process leaves nothing behind") {
  if (!Descriptor(open(path("").c_str(), O_TMPFILE | O_WRONLY, 0600)).is_open()) {
    MESSAGE("skipped: this file system has no unnamed files");
    return;
  }
  const std::string target = write("out", "old");
  const pid_t child = fork();
  if (child == 0) {
    OutputFile file(target);
    file.stream() << "new" << std::flush;
    raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WIFSIGNALED(status));
  CHECK(read_text(target) == "old");
  CHECK(file_count() == 1);
}

TEST_CASE_FIXTURE(ScratchFolder, "a write that fails can never be committed") {
  const std::string target = write("out", "old");
  OutputFile file(target);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1 << 20, before.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  CHECK_REFUSED(file.stream() << std::string(2 << 20, 'x'), "out: cannot write: File too large");
  setrlimit(RLIMIT_FSIZE, &before);
  signal(SIGXFSZ, handler);
  CHECK_REFUSED(file.commit(), "File too large");
  CHECK(read_text(target) == "old");
  CHECK_REFUSED(put("/dev/full", "x"), "No space left on device");
}

TEST_CASE_FIXTURE(ScratchFolder, "a path that cannot be written is refused on opening") {
  CHECK_REFUSED(OutputFile(path("missing/out")), "missing/out: cannot write: No such file");
  CHECK_REFUSED(OutputFile(path("")), "Is a directory");
  fs::create_symlink("loop", path("loop"));
  CHECK_REFUSED(OutputFile(path("loop")), "symbolic links");
  if (geteuid() != 0) {
    fs::permissions(write("locked", "old"), fs::perms::owner_read);
    CHECK_REFUSED(OutputFile(path("locked")), "Permission denied");
  }
}

TEST_CASE_FIXTURE(ScratchFolder, "links and permissions outlast a write") {
  fs::permissions(write("real", "old"), fs::perms(0640));
  fs::create_symlink("real", path("link"));
  fs::create_symlink("later", path("dangling"));
  put(path("link"), "new");
  put(path("dangling"), "made");
  CHECK(fs::is_symlink(path("link")));
  CHECK(read_text(path("real")) == "new");
  CHECK(fs::status(path("real")).permissions() == fs::perms(0640));
  CHECK(read_text(path("later")) == "made");
  CHECK(OutputFile(path("link")).collides_with(OutputFile(path("./real"))));
  CHECK(!OutputFile(path("link")).collides_with(OutputFile(path("later"))));
}

TEST_CASE_FIXTURE(ScratchFolder, "a FIFO and an open descriptor are written in place") {
  REQUIRE(mkfifo(path("fifo").c_str(), 0600) == 0);
  const Descriptor reader(open(path("fifo").c_str(), O_RDONLY | O_NONBLOCK));
  put(path("fifo"), "abc");
  std::string received(8, ' ');
  received.resize(read(reader.get(), received.data(), received.size()));
  CHECK(received == "abc");

  const Descriptor log(open(write("log", "first ").c_str(), O_WRONLY | O_APPEND));
  put("/dev/fd/" + std::to_string(log.get()), "second");
  CHECK(read_text(path("log")) == "first second");
}
