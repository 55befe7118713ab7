#pragma once

// An argument that is a list of tensors. Its first word is the offset of their addresses. Then each
// has a word with its rank and index, and a word for each dimension; the first holds the count.

#include "tensor.h"

namespace AscendC {

template <class T>
class TensorDesc {
 public:
  __NPUSIM_CALL void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
  __NPUSIM_CALL uint64_t GetDim() const { return rank_; }
  __NPUSIM_CALL uint64_t GetIndex() const { return index_; }
  __NPUSIM_CALL uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
  __NPUSIM_CALL T* GetDataPtr() const { return first_; }
  __NPUSIM_CALL GlobalTensor<T> GetDataObj() const {
    uint64_t bytes = sizeof(T);
    for (uint32_t axis = 0; axis < rank_; ++axis) {
      bytes *= shape_[axis];
    }
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(first_, bytes);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  uint32_t rank_ = 0;
  uint32_t index_ = 0;
  uint64_t* shape_ = nullptr;
  T* first_ = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  __NPUSIM_CALL ListTensorDesc(void* list, uint32_t = ~0U, uint32_t = ~0U) { Init(list); }

  __NPUSIM_CALL void Init(void* list, uint32_t = ~0U, uint32_t = ~0U) {
    words_ = static_cast<const uint64_t*>(list);
  }
  __NPUSIM_CALL uint32_t GetSize() const { return words_[1] >> 32; }
  template <class T>
  __NPUSIM_CALL T* GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T*>(words_[words_[0] / sizeof(uint64_t) + index]);
  }
  template <class T>
  __NPUSIM_CALL void GetDesc(TensorDesc<T>& tensor, uint32_t index) const {
    tensor.rank_ = words_[1];
    tensor.index_ = index;
    tensor.first_ = GetDataPtr<T>(index);
    for (uint32_t axis = 0; axis < tensor.rank_; ++axis) {
      tensor.shape_[axis] = words_[2 + index * (1 + tensor.rank_) + axis];
    }
  }

 private:
  const uint64_t* words_ = nullptr;
};

}  // namespace AscendC
