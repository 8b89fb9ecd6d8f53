;;; Threads that allocate, are interrupted, and fault.
(use-package :sb-thread)

(defun show (what value) (format t "~a ~a~%" what value))

(let ((mutex (make-mutex)) (total 0))
  (flet ((work ()
           (dotimes (round 5000)
             (let ((cells (length (make-list 300))))
               (with-mutex (mutex) (incf total cells))))))
    (mapc #'join-thread (loop repeat 32 collect (make-thread #'work))))
  (show "consed" total))

(show "spinning" (handler-case (sb-ext:with-timeout 0.1 (loop)) (sb-ext:timeout () :timeout)))

(defun collect-and-terminate (function)
  (let ((thread (make-thread function)))
    (sleep 0.05)
    (sb-ext:gc :full t)
    (terminate-thread thread)
    (values (join-thread thread :default :ended))))

(show "terminated"
      (mapcar #'collect-and-terminate
              (list (lambda () (loop))
                    (lambda () (sleep 100))
                    (lambda () (wait-on-semaphore (make-semaphore))))))

(defvar *zero* 0d0)
(defun descend (depth) (1+ (descend (1+ depth))))
(defun overflow () (handler-case (descend 0) (storage-condition () :overflow)))
(defun divide () (handler-case (/ 1d0 *zero*) (division-by-zero () :division)))
(show "faults" (mapcar #'join-thread (mapcar #'make-thread '(overflow divide))))

(show "child" (sb-ext:process-exit-code (sb-ext:run-program "/bin/false" nil)))
