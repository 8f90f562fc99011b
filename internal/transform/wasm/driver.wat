;; The driver calls a guest once for each of a run of inputs, and gathers its replies.
;; Its own memory, which the guest cannot reach, holds little-endian words:
;;
;;    0  yield: once the host sets it, the run ends after the present input
;;    4  where the first unanswered input starts
;;    8  where the replies end
;;   12  the inputs, each a length and its bytes
;;       the replies, each a status, a length and the output's bytes
;;
;; Words 4 and 8 move only when a reply is whole, so they hold good after a trap.
;; call.go is the other side.
(module
  (import "mailbox" "ptr" (global $out (mut i32)))
  (import "mailbox" "len" (global $out_len (mut i32)))
  (import "guest" "memory" (memory $guest 0))
  (import "guest" "alloc" (func $alloc (param i32) (result i32)))
  (import "guest" "dealloc" (func $dealloc (param i32 i32)))
  (import "guest" "_initialize" (func $initialize))
  (import "guest" "init" (func $init (param i32 i32 i32) (result i32)))
  (import "guest" "look_back" (func $look_back (param i32 i32 i32) (result i32)))
  (import "guest" "transform" (func $transform (param i32 i32 i32) (result i32)))

  ;; Not "memory", the name by which a WASI function finds its caller's.
  (memory $own (export "own_memory") 1)
  (export "_initialize" (func $initialize))

  ;; What run calls, if not the transform.
  (global $entry_init i32 (i32.const 1))
  (global $entry_look_back i32 (i32.const 2))

  ;; What run returns.
  (global $done i32 (i32.const 0))
  (global $input_out_of_range i32 (i32.const 1))
  (global $output_out_of_range i32 (i32.const 2))
  (global $output_too_large i32 (i32.const 3))
  (global $out_of_memory i32 (i32.const 4))

  ;; A run ends once its replies are this large.
  (global $enough_bytes i32 (i32.const 0x100000))

  (func (export "run")
    (param $entry i32) (param $version i32) (param $frees i32) (param $max_output i32) (param $inputs_end i32)
    (result i32)
    (local $input i32) (local $reply i32) (local $len i32) (local $ptr i32) (local $status i32) (local $output i32)
    (local.set $input (i32.const 12))
    (local.set $reply (local.get $inputs_end))
    (loop $each_input
      ;; Hand the input over. The guest frees it.
      (local.set $len (i32.load $own (local.get $input)))
      (local.set $input (i32.add (local.get $input) (i32.const 4)))
      (local.set $ptr (call $alloc (local.get $len)))
      (if (call $outside_guest (local.get $ptr) (local.get $len))
        (then (return (global.get $input_out_of_range))))
      (memory.copy $guest $own (local.get $ptr) (local.get $input) (local.get $len))
      (local.set $input (i32.add (local.get $input) (local.get $len)))

      (global.set $out (i32.const 0))
      (global.set $out_len (i32.const 0))
      (local.set $status (call $enter (local.get $entry) (local.get $ptr) (local.get $len) (local.get $version)))

      ;; Take the output, and free it, which the guest never does.
      (local.set $ptr (global.get $out))
      (local.set $len (global.get $out_len))
      (local.set $output (i32.add (local.get $reply) (i32.const 8)))
      (if (call $outside_guest (local.get $ptr) (local.get $len))
        (then (return (global.get $output_out_of_range))))
      (if (i32.gt_u (local.get $len) (local.get $max_output))
        (then (return (global.get $output_too_large))))
      (if (i32.eqz (call $make_room (i32.add (local.get $output) (local.get $len))))
        (then (return (global.get $out_of_memory))))
      (i32.store $own (local.get $reply) (local.get $status))
      (i32.store $own offset=4 (local.get $reply) (local.get $len))
      (memory.copy $own $guest (local.get $output) (local.get $ptr) (local.get $len))
      (if (local.get $frees) (then (call $free (local.get $ptr) (local.get $len))))

      (local.set $reply (i32.add (local.get $output) (local.get $len)))
      (i32.store $own (i32.const 4) (local.get $input))
      (i32.store $own (i32.const 8) (local.get $reply))

      (block $stop
        (br_if $stop (i32.eq (local.get $input) (local.get $inputs_end)))
        (br_if $stop (i32.load $own (i32.const 0)))
        (br_if $stop (i32.lt_s (local.get $status) (i32.const 0)))
        (br_if $stop (i32.ge_u (i32.sub (local.get $reply) (local.get $inputs_end)) (global.get $enough_bytes)))
        (br_if $each_input (i32.eq (local.get $entry) (global.get $entry_look_back)))
        (br_if $each_input (call $is_free_of_error (local.get $output) (local.get $reply)))))
    (global.get $done))

  (func $enter (param $entry i32) (param $ptr i32) (param $len i32) (param $version i32) (result i32)
    (if (i32.eq (local.get $entry) (global.get $entry_init))
      (then (return (call $init (local.get $ptr) (local.get $len) (local.get $version)))))
    (if (i32.eq (local.get $entry) (global.get $entry_look_back))
      (then (return (call $look_back (local.get $ptr) (local.get $len) (local.get $version)))))
    (call $transform (local.get $ptr) (local.get $len) (local.get $version)))

  (func $outside_guest (param $ptr i32) (param $len i32) (result i32)
    (i64.gt_u
      (i64.add (i64.extend_i32_u (local.get $ptr)) (i64.extend_i32_u (local.get $len)))
      (i64.shl (i64.extend_i32_u (memory.size $guest)) (i64.const 16))))

  ;; make_room grows the driver's memory to hold $end bytes, and says whether it could.
  (func $make_room (param $end i32) (result i32)
    (local $pages i32)
    (local.set $pages
      (i32.sub (i32.shr_u (i32.add (local.get $end) (i32.const 0xffff)) (i32.const 16)) (memory.size $own)))
    (if (result i32) (i32.le_s (local.get $pages) (i32.const 0))
      (then (i32.const 1))
      (else (i32.ne (memory.grow $own (local.get $pages)) (i32.const -1)))))

  ;; is_free_of_error says whether all that follows an output's records is one byte,
  ;; "no error". Otherwise the host must look before the guest sees another record.
  (func $is_free_of_error (param $at i32) (param $end i32) (result i32)
    (local $last i32) (local $byte i32) (local $zigzag i32) (local $shift i32)
    (local.set $last (i32.sub (local.get $end) (i32.const 1)))
    (local.set $at (i32.add (local.get $at) (i32.const 4)))
    (loop $each_length_byte
      (if (i32.lt_u (local.get $at) (local.get $last))
        (then
          (local.set $byte (i32.load8_u $own (local.get $at)))
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (local.set $zigzag
            (i32.or (local.get $zigzag) (i32.shl (i32.and (local.get $byte) (i32.const 0x7f)) (local.get $shift))))
          (local.set $shift (i32.add (local.get $shift) (i32.const 7)))
          (br_if $each_length_byte (i32.ge_u (local.get $byte) (i32.const 0x80)))
          ;; No record has an odd zigzag, which is a negative length. The error's "01" does.
          (if (i32.and (local.get $zigzag) (i32.const 1)) (then (return (i32.const 0))))
          (local.set $at (i32.add (local.get $at) (i32.shr_u (local.get $zigzag) (i32.const 1))))
          (local.set $zigzag (i32.const 0))
          (local.set $shift (i32.const 0))
          (br $each_length_byte))))
    (i32.eq (local.get $at) (local.get $last)))

  ;; Rust's dealloc wants a buffer's capacity, and a guest tells only its length. The
  ;; stock allocators keep a block's size in the word before it, and accept this one.
  (func $block_size (param $ptr i32) (result i32)
    (if (i32.lt_u (local.get $ptr) (i32.const 4)) (then (return (i32.const 0))))
    (i32.sub
      (i32.and (i32.load $guest (i32.sub (local.get $ptr) (i32.const 4))) (i32.const -8))
      (i32.const 4)))

  (func $free (param $ptr i32) (param $len i32)
    (local $size i32)
    (local.set $size (call $block_size (local.get $ptr)))
    (if (i32.and (i32.gt_s (local.get $len) (i32.const 0)) (i32.ge_s (local.get $size) (local.get $len)))
      (then (call $dealloc (local.get $ptr) (local.get $size)))))

  ;; can_free says whether block_size tells the truth about this guest's allocator.
  (func (export "can_free") (result i32)
    (local $ptr i32)
    (local.set $ptr (call $alloc (i32.const 4096)))
    (if (call $outside_guest (local.get $ptr) (i32.const 4096)) (then (return (i32.const 0))))
    (i32.le_u (i32.sub (call $block_size (local.get $ptr)) (i32.const 4096)) (i32.const 64)))

  ;; hands_out_buffers is false of a guest that reuses one, as those written in Go do.
  (func (export "hands_out_buffers") (result i32)
    (i32.ne (call $alloc (i32.const 16)) (call $alloc (i32.const 16)))))
