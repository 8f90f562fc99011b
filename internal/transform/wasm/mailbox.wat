;; The mailbox is where a guest leaves word of its output. It is apart from the
;; driver because the guest imports from it, and the driver imports from the guest.
(module
  (global $ptr (export "ptr") (mut i32) (i32.const 0))
  (global $len (export "len") (mut i32) (i32.const 0))

  (func (export "copy_records") (param $ptr i32) (param $len i32)
    (global.set $ptr (local.get $ptr))
    (global.set $len (local.get $len)))

  ;; What the driver calls in place of the exports that a guest may leave out.
  (func (export "_initialize"))
  (func (export "init") (param i32 i32 i32) (result i32) (i32.const 0))
  (func (export "look_back") (param i32 i32 i32) (result i32) (i32.const 0))
  (func (export "dealloc") (param i32 i32)))
