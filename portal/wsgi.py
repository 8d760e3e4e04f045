from django.core.wsgi import get_wsgi_application

import portal

portal.setup()
application = get_wsgi_application()
