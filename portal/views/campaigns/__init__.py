"""Campaign pages for visitors (`public`), teams (`participation`) and admins (the other modules)."""
