;; The fields of wasmtest.Dedup. The first page is a table of the hashes of the values
;; seen, up to the output of a look_back that fails.
(data (i32.const 0xff00) "\00\10the value is bad" "\00\00\00\00\00\00\00\00" "\00\00")

(func $is_new (param $at i32) (param $len i32) (result i32)
  (local $hash i32) (local $slot i32)
  (local.set $hash (i32.const 0x811c9dc5))
  (block $hashed
    (loop $each_byte
      (br_if $hashed (i32.eqz (local.get $len)))
      (local.set $len (i32.sub (local.get $len) (i32.const 1)))
      (local.set $hash
        (i32.mul (i32.xor (local.get $hash) (i32.load8_u (i32.add (local.get $at) (local.get $len)))) (i32.const 0x01000193)))
      (br $each_byte)))
  (local.set $slot (i32.shl (local.get $hash) (i32.const 2)))
  (loop $each_slot
    (local.set $slot (i32.rem_u (i32.add (local.get $slot) (i32.const 4)) (i32.const 0xff00)))
    (if (i32.eq (i32.load (local.get $slot)) (local.get $hash)) (then (return (i32.const 0))))
    (br_if $each_slot (i32.load (local.get $slot))))
  (i32.store (local.get $slot) (local.get $hash))
  (i32.const 1))

(func $is_bad (param $at i32) (param $len i32) (result i32)
  (i32.and (i32.eq (local.get $len) (i32.const 3)) (i32.eq (i32.load (local.get $at)) (i32.const 0x646162)))) ;; "bad"

(func (export "look_back") (param $in i32) (param i32 i32) (result i32)
  (local $at i32) (local $left i32)
  (local.set $left (call $swap_bytes (i32.load offset=12 (local.get $in))))
  (local.set $at (i32.add (local.get $in) (i32.const 16)))
  (loop $each_record
    (if (i32.eqz (local.get $left)) (then (return (i32.const 0))))
    (if (call $is_bad (call $value (local.get $at)))
      (then (call $copy_records (i32.const 0xff00) (i32.const 28)) (return (i32.const -99))))
    (drop (call $is_new (call $value (local.get $at))))
    (local.set $at (call $skip_record (local.get $at)))
    (local.set $left (i32.sub (local.get $left) (i32.const 1)))
    (br $each_record))
  unreachable)
