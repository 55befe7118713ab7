#include "sim/ops/matrix/windows.h"

#include <fmt/format.h>

namespace npusim::matrix {

Windows read_windows(Setup& setup, const Pixel& image, const WindowLimits& most) {
  Windows windows{.image = image};
  for (size_t axis = 0; axis < image.size(); ++axis) {
    windows.window[axis] = setup.setting(Field::window, 1, 1, most.window, axis);
    windows.step[axis] = setup.setting(Field::step, 1, 1, most.step, axis);
    windows.dilation[axis] = setup.setting(Field::dilation, 1, 1, most.dilation, axis);
    windows.before[axis] = setup.setting(Field::border, 0, 0, most.border, 2 * axis);
    const int64_t room = windows.before[axis] + image[axis] +
                         setup.setting(Field::border, 0, 0, most.border, 2 * axis + 1);
    const int64_t reach = (windows.window[axis] - 1) * windows.dilation[axis] + 1;
    if (reach > room) {
      setup.resolver.out_of_range(
          fmt::format("a window spans {} pixels {}, but the image and its border have {}", reach,
                      axis == 0 ? "down" : "across", room));
    }
    windows.count[axis] = (room - reach) / windows.step[axis] + 1;
  }
  return windows;
}

}  // namespace npusim::matrix
